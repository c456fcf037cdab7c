"""Reading files, projects and photos, and guarding what is written."""
