"""The paper's experiments: run them, keep every row's scores, and report on its claims."""
