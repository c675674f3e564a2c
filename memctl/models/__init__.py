"""The embedder, the scorer and the writer. Heavy libraries load only when a model is used."""
