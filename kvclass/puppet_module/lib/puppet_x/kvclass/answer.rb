# frozen_string_literal: true

module PuppetX
  module Kvclass
    # A host's classification. `origin` is REVISION@STORE, or nil if it is stale or a cached copy.
    class Answer
      attr_reader :origin

      def initialize(document, origin = nil)
        @document = document
        @origin = origin
      end

      def environment
        @document['environment']
      end

      def parameters
        @document['parameters'].dup
      end

      def classes
        @document['classes'].to_h do |name, given|
          [name, given.to_h { |key, value| [key, typed("#{name}::#{key}", value)] }]
        end
      end

      # Yields if Hiera must look further.
      def hiera(key, &missing)
        typed(key, @document['hiera'].fetch(key, &missing))
      end

      private

      def typed(key, value)
        return value if value.nil? || @document['sensitive'].none? { |name| name.casecmp?(key) }

        Puppet::Pops::Types::PSensitiveType::Sensitive.new(value)
      end
    end

    # A node keeps its answer, so that one compile asks once.
    module Classified
      attr_accessor :kvclass_answer

      Puppet::Node.include(self)
    end
  end
end
