# frozen_string_literal: true

require 'json'
require 'net/http'
require 'openssl'
require 'timeout'

module PuppetX
  # What the node terminus, the report processor and the Hiera backend share.
  module Kvclass
    # No whole answer came from the gateway.
    class Unreachable < Puppet::Error; end

    # Safe as one part of a URL, and as a file's name.
    def self.quote(text)
      text.b.gsub(/[^\w.-]/) { |byte| format('%%%02X', byte.ord) }.force_encoding('UTF-8')
    end

    # Requests by Net::HTTP. Puppet's own client waits out a 503, and in the server has no timeout.
    class Gateway
      def initialize(settings)
        @settings = settings
        @url = settings.url
      end

      # A reply of any status. Redirects are not followed: they would carry the token.
      def post(path, document)
        uri = URI(@url + path)
        request = Net::HTTP::Post.new(uri.request_uri, headers)
        request.body = json(document)
        exchange(connection(uri), request)
      end

      def json(document)
        JSON.generate(as_utf8(document), allow_nan: true, max_nesting: false)
      end

      def describe(reply)
        "#{@url} answered #{reply.code}: #{JSON.parse(reply.body).fetch('detail')}"
      rescue StandardError
        "#{@url} answered #{reply.code}"
      end

      private

      def exchange(http, request)
        head = nil
        Timeout.timeout(@settings.timeout) { http.request(request) { |reply| head = reply } }
      rescue StandardError => e
        cause = e.is_a?(Timeout::Error) ? "no answer in #{@settings.timeout} s" : e.message
        # A refusal stands without its explanation.
        raise Puppet::Error, "#{@url} answered #{head.code}" if head&.code&.match?(/\A[34]/)

        raise Unreachable, "cannot reach #{@url}: #{cause}"
      end

      def headers
        token = @settings.token
        { 'Content-Type' => 'application/json', 'Accept' => 'application/json',
          'Accept-Encoding' => 'identity', 'Authorization' => token && "Bearer #{token}" }.compact
      end

      def connection(uri)
        http = Net::HTTP.new(uri.hostname, uri.port, nil) # The nil ignores proxy variables.
        http.open_timeout = http.read_timeout = nil # `exchange` has one limit for the whole.
        secure(http) if uri.scheme == 'https'
        http
      end

      def secure(http)
        http.use_ssl = true
        http.verify_mode = OpenSSL::SSL::VERIFY_PEER
        http.cert_store = authorities if @settings['ca']
        present(http) if @settings['cert']
      rescue SystemCallError, OpenSSL::OpenSSLError => e
        @settings.refuse("cannot use ca, cert or key: #{e.message}")
      end

      def authorities
        OpenSSL::X509::Store.new.tap { |store| certificates('ca').each { |c| store.add_cert(c) } }
      end

      def present(http)
        http.cert, *chain = certificates('cert')
        http.extra_chain_cert = chain if http.respond_to?(:extra_chain_cert=)
        # The empty passphrase keeps OpenSSL from asking for one.
        http.key = OpenSSL::PKey.read(File.read(@settings['key'] || @settings['cert']), '')
      end

      def certificates(name)
        found = File.binread(@settings[name]).scan(/-+BEGIN CERTIFICATE.*?END CERTIFICATE-+/m)
        @settings.refuse("#{@settings[name]} holds no certificate in PEM form") if found.empty?
        found.map { |pem| OpenSSL::X509::Certificate.new(pem) }
      end

      # Facts and messages are what a machine printed, and JSON takes no stray byte.
      def as_utf8(value)
        case value
        when Hash then value.to_h { |key, item| [as_utf8(key), as_utf8(item)] }
        when Array then value.map { |item| as_utf8(item) }
        when String then value.ascii_only? ? value : value.dup.force_encoding('UTF-8').scrub
        else value
        end
      end
    end
  end
end
