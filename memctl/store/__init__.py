"""The store on disk: its files, its git repository, its lock."""
