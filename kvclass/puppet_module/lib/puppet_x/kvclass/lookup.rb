# frozen_string_literal: true

require 'time'
require_relative 'answer'
require_relative 'gateway'
require_relative 'last_answers'
require_relative 'settings'

module PuppetX
  module Kvclass
    # A host's classification: from the gateway, or while that is away, its last answer.
    class Lookup
      # A dry run stores no facts, and no run is tied to it.
      def initialize(name, dry_run: false)
        @name = name
        @settings = Settings.new
        @gateway = Gateway.new(@settings)
        @last = LastAnswers.new(@settings)
        # `puppet lookup` and a v4 catalog request may be given made-up facts. Only that request
        # has a plain hash for its trusted facts, since they are the caller's word too.
        @only_a_look = Puppet[:name].to_s == 'lookup' ||
                       Puppet.lookup(:trusted_information) { nil }.is_a?(Hash)
        @dry_run = dry_run || @only_a_look
      end

      # Facts that may be from a former run go with their time, so that they replace no newer ones.
      def answer(facts, of_this_run:)
        body = { 'values' => facts&.values }
        body['timestamp'] = facts.timestamp.iso8601(6) if !of_this_run && facts&.timestamp
        reply = @gateway.post("/puppet/node/#{Kvclass.quote(@name)}?#{query}", body)
        raise Unreachable, @gateway.describe(reply) if reply.code.to_i >= 500

        reply.code == '200' ? accept(reply) : refuse(reply)
      rescue Unreachable => e
        last_answer(e.message)
      end

      private

      def query
        given = { sensitive: 'list', trusted: trusted, dry_run: @dry_run || nil }
        URI.encode_www_form(given.compact)
      end

      # Only what this host's own certificate says. The preshared key gets certificates signed.
      def trusted
        known = Puppet.lookup(:trusted_information) { {} }.to_h
        return unless known['authenticated'] == 'remote' && known['certname'] == @name

        refuse_namesake
        extensions = known['extensions'].to_h.reject { |name, _| name == 'pp_preshared_key' }
        names = known.slice('authenticated', 'certname', 'hostname', 'domain')
        @gateway.json(names.merge('extensions' => extensions))
      end

      # To kvclass both are one host, so this one would get the other's secrets.
      def refuse_namesake
        folded = @name.downcase.sub(/\.+\z/, '')
        return if folded == @name || !File.exist?(File.join(Puppet[:signeddir], "#{folded}.pem"))

        raise Puppet::Error, "#{@name} would pass for #{folded}, which has a certificate of its own"
      end

      def accept(reply)
        document = classification(reply.body)
        document['sensitive'] = reply['X-Kvclass-Sensitive'].to_s.split
        store = reply['X-Kvclass-Store']
        update_cache { @last.keep(@name, JSON.generate(document), store) }
        warn_of(reply['X-Kvclass-Warning']) if reply['X-Kvclass-Warning']
        origin = "#{reply['X-Kvclass-Revision']}@#{store}"
        return Answer.new(document, origin) unless reply['X-Kvclass-Stale']

        warn_of("the answer for #{@name} may be stale: the gateway cannot reach its store")
        Answer.new(document)
      end

      # Puppet would take any other mapping for a host with no classes.
      def classification(text)
        document = JSON.parse(text.dup.force_encoding('UTF-8'), max_nesting: false)
        parts = document.is_a?(Hash) ? document.values_at('classes', 'parameters', 'hiera') : [nil]
        parts.all?(Hash) ? document : raise(JSON::ParserError)
      rescue JSON::ParserError, EncodingError
        raise Unreachable, "#{@settings.url} sent something that is not a classification"
      end

      def refuse(reply)
        # The lookup's own 404 or 410, and not a proxy's or that of a wrong URL.
        problem = { '404' => 'not-found', '410' => 'retired' }[reply.code]
        if problem && reply.body.include?("urn:kvclass:problem:#{problem}")
          update_cache { @last.drop(@name, reply['X-Kvclass-Store']) }
        end
        raise Puppet::Error, @gateway.describe(reply)
      end

      def last_answer(outage)
        copy = @last.read(@name)
        warn_of("#{outage}; using the cached answer for #{@name}, of #{copy.time.utc.iso8601}")
        Answer.new(classification(copy.text))
      rescue Errno::ENOENT
        raise Unreachable, "#{outage}; no answer for #{@name} is cached in #{@settings.cache_dir}"
      rescue *Cache::FAILURES => e
        raise Unreachable, "#{outage}; cannot use the cache: #{e.message}"
      end

      def update_cache
        yield unless @only_a_look
      rescue *Cache::FAILURES => e
        warn_of("cannot update the cache in #{@settings.cache_dir}: #{e.message}")
      end

      def warn_of(text)
        Puppet.warning("kvclass: #{text}")
      end
    end
  end
end
