"""The programs that run on hosts and Puppet servers: Python 3.8 or later, standard library only.

They import nothing from the rest of kvclass. A process starts for each lookup, so slow modules
(argparse, typing, json, http.client, urllib, ssl) stay off the usual path.
"""
