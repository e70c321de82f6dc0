# Prints the classes and type aliases of a Puppet environment as JSON. It only parses.
# Arguments: the folder, the environment's name, and optionally a base module path.
require 'json'
require 'puppet'

folder, name, base = ARGV
Puppet.initialize_settings(%w[--certname kvclass]) # The default name would come from Facter.
Puppet[:basemodulepath] = base || Puppet.settings.values(nil, :server).interpolate(:basemodulepath)
Model = Puppet::Pops::Model

def source(node)
  node.locator.extract_tree_text(node)
end

# On one line, and without comments.
def type_text(node)
  list = ->(nodes) { nodes.map { |one| type_text(one) }.join(', ') }
  case node
  when Model::AccessExpression then "#{type_text(node.left_expr)}[#{list[node.keys]}]"
  when Model::LiteralList then "[#{list[node.values]}]"
  when Model::LiteralHash then "{#{list[node.entries]}}"
  when Model::KeyedEntry then "#{type_text(node.key)} => #{type_text(node.value)}"
  when Model::QualifiedReference then node.cased_value
  when Model::LiteralString then "'#{node.value.gsub(/[\\']/) { |mark| "\\#{mark}" }}'"
  else source(node)
  end
end

def class_of(definition)
  above = definition.locator.string.lines.first(definition.line - 1)
  parameters = definition.parameters.to_h do |one|
    said = { type: one.type_expr && type_text(one.type_expr), default: one.value && source(one.value) }
    [one.name, said.compact]
  end
  { comment: above.reverse.take_while { |line| line.lstrip.start_with?('#') }.reverse.join,
    parameter: parameters }
end

# The keys in a module's own Hiera data, for any host.
def data_keys(one)
  config = File.join(one.path, 'hiera.yaml')
  return [] unless File.file?(config)

  config = Puppet::Util::Yaml.safe_load_file(config)
  levels = [config['defaults'], *config['hierarchy']].grep(Hash)
  folders = ['data', *levels.map { |level| level['datadir'] }].compact.uniq
  files = folders.flat_map { |folder| Dir.glob("#{folder}/**/*.{yaml,json}", base: one.path) }
  data = files.map { |file| Puppet::Util::Yaml.safe_load_file(File.join(one.path, file), [Symbol]) }
  data.grep(Hash).flat_map(&:keys)
rescue StandardError
  [] # Data that cannot be read only leaves its parameters required.
end

conf = Puppet::Settings::EnvironmentConf.load_from(folder, Puppet[:basemodulepath].split(':'))
module_path, manifest = [conf.modulepath, conf.manifest].map do |path|
  path.gsub(/\$\{?(\w+)\}?/) { $1 == 'environment' ? name : Puppet[$1] }
end
environment = Puppet::Node::Environment.create(name.to_sym, module_path.split(':'))
below = ->(path) { Dir.glob('**/*.pp', base: path).sort.map { |file| File.join(path, file) } }
found = { class: {}, alias: {}, error: [], module_path: environment.modulepath }

Puppet.override(current_environment: environment) do
  files = (File.file?(manifest) ? [manifest] : below[manifest]) + below[File.join(folder, 'types')]
  environment.modules.each do |one|
    files += %w[manifests types].flat_map { |part| below[File.join(one.path, part)] }
  end
  parser = Puppet::Pops::Parser::EvaluatingParser.new
  files.each do |file|
    parser.parse_file(file).definitions.each do |definition|
      case definition
      when Model::HostClassDefinition
        found[:class][definition.name.delete_prefix('::').downcase] ||= class_of(definition)
      when Model::TypeAlias
        found[:alias][definition.name] ||= type_text(definition.type_expr)
      end
    end
  rescue StandardError => e
    found[:error] << (e.message.include?(file) ? e.message : "#{file}: #{e.message}").scrub
  end
  environment.modules.each do |one|
    data_keys(one).grep(/\A#{one.name}::/).each do |key|
      owner, _, parameter = key.rpartition('::')
      said = found[:class].dig(owner, :parameter, parameter)
      said[:default] ||= "lookup('#{key}')" if said
    end
  end
end
puts JSON.generate(found)
