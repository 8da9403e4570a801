"""The networks as torch modules. Importing any of them imports torch."""
