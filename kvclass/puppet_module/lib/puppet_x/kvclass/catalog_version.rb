# frozen_string_literal: true

require_relative 'answer'

module PuppetX
  module Kvclass
    # Ends a catalog's version with the revision that it was compiled from. The agent copies the
    # version into its report, so it reaches whichever server gets that.
    module CatalogVersion
      # As fields of a run. There are none if the terminus did not classify.
      def self.read(version)
        case version.to_s
        when /\(kvclass (\d+)@([\w-]+)\)\z/
          { revision: Regexp.last_match(1).to_i, store: Regexp.last_match(2) }
        when /\(kvclass stale\)\z/ then { stale: true }
        else {}
        end
      end

      # Wraps the compiler's own: Puppet gives a terminus no hook into the catalog.
      def compile(*)
        answer = node.kvclass_answer
        catalog.version = "#{catalog.version} (kvclass #{answer.origin || 'stale'})" if answer
        super
      end
    end
  end
end
