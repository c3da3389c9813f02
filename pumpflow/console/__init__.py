"""The console: pages that show the store and take people's entries, through the functions that the commands use.

`app` lists the routes and `access` guards them. `plant`, `units` and `fleets` show pages, `actions` takes forms,
and `updates` brings the results up to date after them.
"""
