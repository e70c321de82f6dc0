description: Replaces the host's addresses in one update. Set the key, the server and the zone.
implementation: Shell
inputs:
  command: nsupdate -v -t 20 -k /etc/kvclass/dns.key
  stdin: |
    server ns1.example.com 53
    zone example.com
    update delete {{ host }}. A
    update delete {{ host }}. AAAA
    {% if event != 'leave' %}
    update add {{ host }}. 300 {{ 'AAAA' if ':' in attribute.address else 'A' }} {{ attribute.address }}
    {% endif %}
    send
outputs:
  dns_published: "{{ none if event == 'leave' else attribute.address }}"
