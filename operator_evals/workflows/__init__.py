"""The jobs behind the commands. They join the packages below them."""
