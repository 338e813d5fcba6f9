"""Sends generated commands to Mayfly and to a mongod, and shrinks each difference to a text case."""
