"""ELLA and active task selection (Ruvolo and Eaton, 2013)."""
