# frozen_string_literal: true

require 'puppet/indirector/code'
require_relative '../../../puppet_x/kvclass/catalog_version'
require_relative '../../../puppet_x/kvclass/lookup'

Puppet::Parser::Compiler.prepend(PuppetX::Kvclass::CatalogVersion)

module Puppet
  class Node
    # node_terminus = kvclass
    class Kvclass < Puppet::Indirector::Code
      desc 'Classify nodes with the kvclass gateway that kvclass.yaml names.'

      def find(request)
        sent = request.options[:facts] if request.options[:facts].is_a?(Facts)
        facts = sent || Facts.indirection.find(request.key, environment: request.environment)
        answer = PuppetX::Kvclass::Lookup.new(request.key).answer(facts, of_this_run: !sent.nil?)
        node = node_for(request, answer)
        # Under `puppet apply`, another environment has other custom facts.
        node.fact_merge(node.environment.name == request.environment.name ? facts : sent)
        node
      end

      private

      def node_for(request, answer)
        node = Node.new(request.key, classes: answer.classes, parameters: answer.parameters,
                                     environment: answer.environment || request.environment)
        node.kvclass_answer = answer
        node
      end
    end
  end
end
