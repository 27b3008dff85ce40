"""The prelude: what stands between a script and the host.

It runs inside the sandbox with no more rights than the script, which can change any of it. So
nothing here enforces a limit or a policy.
"""
