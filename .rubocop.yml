AllCops:
  TargetRubyVersion: 2.6 # That of the JRuby in Puppet Server 7.
  NewCops: enable
  SuggestExtensions: false

Layout/LineLength:
  Max: 100

Metrics/AbcSize:
  Max: 25
