"""The examples, and the small rule-based agents that they run. None can publish or pay."""
