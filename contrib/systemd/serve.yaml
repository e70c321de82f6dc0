# The keys are the options of `kvclass serve`, without their dashes in front.
data: /var/lib/kvclass
workers: 2

# To serve other machines:
# host: 0.0.0.0
# tls-cert: gateway.crt
# tls-key: gateway.key
