"""Real Puppet's answers for many hosts, from one `puppet apply`."""

import json

from tests.consumers.agents import DOCUMENTED_URL, Puppet

# Runs inside the apply, and compiles each host with canned facts.
_PROBE = """<%=
  jobs = JSON.parse(File.read(File.join(@folder, 'jobs.json')))
  JSON.generate(jobs.map do |manifest, names|
    environment = Puppet::Node::Environment.create(:probe, [], manifest)
    names.to_h do |name|
      facts = Puppet::Node::Facts.new(name, {'kernel' => 'Linux'})
      node = Puppet::Node.new(name, environment: environment, facts: facts)
      node.fact_merge(facts)
      Puppet.override(current_environment: environment) do
        compiler = Puppet::Parser::Compiler.new(node)
        classes = compiler.compile.resources.select { |it| it.type == 'Class' }
        [name, {
          'classes' => classes.to_h { |it| [it.title.downcase, it.to_hash] },
          'variables' => compiler.instance_variable_get(:@node_scope).to_hash(true, true),
        }]
      rescue Puppet::Error => error
        raise unless error.message =~ /Could not find node statement|No node is defined/
        [name, nil]
      end
    end
  end)
%>"""
_PUPPETS_OWN = {"environment", "facts", "kernel", "module_name", "name", "server_facts", "title"}


def compile_all(folder, jobs):
    """`jobs` are pairs of a manifests folder and host names. None is a host that is refused."""
    folder.mkdir()
    (folder / "probe.erb").write_text(_PROBE)
    (folder / "jobs.json").write_text(json.dumps([[str(path), names] for path, names in jobs]))
    result = Puppet(folder, DOCUMENTED_URL).apply(
        "probe",
        f"""$folder = '{folder}'
        file {{ "$folder/answers.json": content => template("$folder/probe.erb") }}""",
        "--node_terminus",
        "plain",
    )
    assert result.returncode == 0, result.stdout
    answers = json.loads((folder / "answers.json").read_text())
    return [{name: one and _as_enc(one) for name, one in job.items()} for job in answers]


def _as_enc(answer):
    return {
        "classes": {
            name: {key: value for key, value in given.items() if key != "name"}
            for name, given in answer["classes"].items()
            if name not in ("main", "settings")
        },
        "parameters": {
            name: value
            for name, value in answer["variables"].items()
            if name not in _PUPPETS_OWN | {"trusted", "caller_module_name"}
        },
    }
