# frozen_string_literal: true

# Classifies hosts inside one Puppet process, through both termini in turn. Each line of the input
# is a file of Puppet's fact cache, and each of the output has the seconds and classes of a lookup.
require 'puppet'

Puppet.initialize_settings(ARGV)
Puppet.settings.initialize_app_defaults(Puppet::Settings.app_defaults_for_run_mode(Puppet.run_mode))
Puppet.push_context(Puppet.base_context(Puppet.settings))
Puppet.push_context(current_environment: Puppet.lookup(:environments).get!(:production))

$stdin.each_line(chomp: true) do |path|
  %i[exec kvclass].each do |terminus|
    facts = Puppet::Node::Facts.from_data_hash(JSON.parse(File.read(path)))
    # Each run has new facts, which the gateway must store.
    facts.values['run'] = terminus.to_s
    Puppet::Node.indirection.terminus_class = terminus
    File.write(path, JSON.generate(name: facts.name, values: facts.values))
    start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    node = Puppet::Node.indirection.find(facts.name, facts: facts)
    seconds = Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
    puts JSON.generate([terminus, seconds, node.classes.keys])
  end
end
