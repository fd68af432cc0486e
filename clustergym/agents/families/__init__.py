"""For each family of envs: applying an agent, evaluating it, and the settings that train it."""
