"""Inputs and settings that take some working out, in a module for each rule file that has any."""
