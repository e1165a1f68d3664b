"""Reports as pydantic models, and their renderings."""
