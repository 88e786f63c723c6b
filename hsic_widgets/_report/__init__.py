"""A choice and its evidence in, a result out."""
