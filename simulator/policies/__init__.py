"""A small class a policy, behind the interface in `simulator.market.policy`."""
