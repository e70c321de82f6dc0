# frozen_string_literal: true

require 'uri'

module PuppetX
  module Kvclass
    # kvclass.yaml in Puppet's confdir. It is read for each use, so a change needs no restart.
    class Settings
      TEXTS = %w[url token_file ca cert key cache_dir].freeze
      LONGEST_TIMEOUT = 3600

      # Parsing would be a twentieth of a lookup.
      def self.parse(text, path)
        known = @last
        return known.last if known&.first == text

        (@last = [text, Puppet::Util::Yaml.safe_load(text, [], path) || {}]).last
      end

      def initialize
        @path = File.join(Puppet[:confdir], 'kvclass.yaml')
        @given = read
        refuse('it must be a mapping') unless @given.is_a?(Hash)
        @given.each { |name, value| check(name, value) }
        check_url
      end

      def [](name)
        @given[name]
      end

      def url
        @given.fetch('url', 'http://127.0.0.1:8150').sub(%r{/+\z}, '')
      end

      def timeout
        @given.fetch('timeout', 10)
      end

      def cache_dir
        @given.fetch('cache_dir') { File.join(Puppet[:vardir], 'kvclass') }
      end

      def token
        return unless self['token_file']

        token = File.read(self['token_file'], encoding: 'bom|utf-8').scrub.strip
        token.match?(/\A[!-~]+\z/) ? token : refuse("#{self['token_file']} must hold one token")
      rescue SystemCallError => e
        refuse("cannot read token_file: #{e.message}")
      end

      def refuse(cause)
        raise Puppet::Error, "#{@path}: #{cause}"
      end

      private

      def read
        Settings.parse(File.read(@path, encoding: 'bom|utf-8'), @path)
      rescue Errno::ENOENT
        {}
      end

      def check(name, value)
        if name == 'timeout'
          check_timeout(value)
        elsif !TEXTS.include?(name)
          refuse("unknown setting '#{name}'; there are #{TEXTS.join(', ')} and timeout")
        elsif !value.is_a?(String) || value.empty?
          refuse("#{name} must be text")
        end
      end

      def check_timeout(value)
        return if value.is_a?(Numeric) && value.positive? && value <= LONGEST_TIMEOUT

        refuse("timeout must be seconds, above 0 and up to #{LONGEST_TIMEOUT}")
      end

      def check_url
        unless url.match?(%r{\Ahttps?://[^/@?#\s]+(/[^@?#\s]*)?\z})
          refuse('url must look like http://HOST:PORT or https://HOST:PORT, with no password')
        end
        refuse('key needs its certificate, in cert') if self['key'] && !self['cert']
        return if url.start_with?('https') || !(self['ca'] || self['cert'])

        refuse('ca, cert and key need a url that starts with https://')
      end
    end
  end
end
