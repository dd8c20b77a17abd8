"""Functions that work out a rule's inputs and settings. There is a module for each rule file that needs any.

Such a function is called a *plan*. It takes the `BuildRequest` and the job's wildcards.
"""
