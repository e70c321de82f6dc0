# frozen_string_literal: true

require_relative '../../../puppet_x/kvclass/lookup'

# A Hiera 5 backend: the host's attributes, CLASS::PARAMETER and PE's config_data, as they are.
Puppet::Functions.create_function(:'kvclass::lookup_key') do
  dispatch :lookup_key do
    param 'Variant[String, Numeric]', :key
    param 'Hash', :options
    param 'Puppet::LookupContext', :context
  end

  def lookup_key(key, _options, context)
    answer(context).hiera(key.to_s) { context.not_found }
  end

  def answer(context)
    node = closure_scope.compiler.node
    return node.kvclass_answer if node.kvclass_answer
    return context.cached_value(:answer) if context.cache_has_key(:answer)

    lookup = PuppetX::Kvclass::Lookup.new(node.name, dry_run: true)
    context.cache(:answer, lookup.answer(node.facts, of_this_run: false))
  end
end
