# frozen_string_literal: true

require_relative '../../puppet_x/kvclass/gateway'
require_relative '../../puppet_x/kvclass/run'
require_relative '../../puppet_x/kvclass/settings'

Puppet::Reports.register_report(:kvclass) do
  desc 'Send the outcome of each run to the kvclass gateway that kvclass.yaml names.'

  def process
    gateway = PuppetX::Kvclass::Gateway.new(PuppetX::Kvclass::Settings.new)
    reply = gateway.post(*PuppetX::Kvclass::Run.new(self).request)
    raise Puppet::Error, gateway.describe(reply) unless reply.is_a?(Net::HTTPSuccess)
  rescue StandardError => e
    Puppet.warning("kvclass: the run of #{host} was not recorded: #{e.message}")
  end
end
