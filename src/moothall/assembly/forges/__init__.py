"""Where projects' repositories live: the hall's own folder, GitHub or Gitea."""
