# frozen_string_literal: true

require_relative 'catalog_version'
require_relative 'gateway'

module PuppetX
  module Kvclass
    # What the gateway needs of a Puppet report.
    class Run
      LONGEST_MESSAGE = 2000 # The gateway keeps less, and says that it cut the rest.

      def initialize(report)
        @report = report
      end

      # A path, and what to post to it.
      def request
        return ['/puppet/report', short_report] if origin.empty? && !failed?

        ["/node/#{Kvclass.quote(@report.host)}/run", summary]
      end

      private

      def summary
        run = { status: @report.status, noop: @report.noop, duration: duration, **origin }
        run.merge!(status: 'failed', failed_class: failed_classes, message: message) if failed?
        run.compact
      end

      # An exec ENC marks no catalog, so the gateway goes by its own record of Puppet's lookups.
      def short_report
        { host: @report.host, status: @report.status, noop: @report.noop,
          metrics: @report.metrics.slice('time').transform_values(&:to_data_hash) }
      end

      def failed?
        @report.status == 'failed' || @report.cached_catalog_status == 'on_failure'
      end

      def origin
        return { stale: true } unless [nil, 'not_used'].include?(@report.cached_catalog_status)

        CatalogVersion.read(@report.configuration_version)
      end

      def duration
        @report.metrics['time']&.[]('total')
      end

      def failed_classes
        failed = @report.resource_statuses.values.select { |r| r.failed || r.failed_to_restart }
        # The innermost class. Stages and resources have brackets.
        classes = failed.map { |resource| resource.containment_path.to_a.grep_v(/\[/).last }
        classes.compact.map(&:downcase).uniq
      end

      def message
        errors = @report.logs.select { |log| log.level == :err }
        lines = errors.map { |log| "#{log.source}: #{log.message}".delete_prefix('Puppet: ') }
        lines.join("\n")[0, LONGEST_MESSAGE]
      end
    end
  end
end
