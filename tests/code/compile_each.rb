# Compiles one host for each [class, parameters] on standard input, and prints each error or null.
# A value {"sensitive!": X} is passed as Sensitive. No facts are loaded.
require 'json'
require 'puppet'

Puppet.initialize_settings(%w[--certname probe])
environment = Puppet::Node::Environment.create(:probe, ARGV)
sensitive = Puppet::Pops::Types::PSensitiveType::Sensitive
errors = JSON.parse($stdin.read).map do |name, given|
  given = given.transform_values do |value|
    value.is_a?(Hash) && value.key?('sensitive!') ? sensitive.new(value['sensitive!']) : value
  end
  facts = Puppet::Node::Facts.new('probe', {})
  node = Puppet::Node.new('probe', environment: environment, facts: facts, classes: { name => given })
  Puppet.override(current_environment: environment) { Puppet::Parser::Compiler.new(node).compile }
  nil
rescue Puppet::Error => e
  e.message
end
puts JSON.generate(errors)
