"""The front door for Python programs. Its public names are those that `headway` itself exports."""
