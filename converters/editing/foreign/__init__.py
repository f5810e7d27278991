"""Other people's models: finding the front end inside one, and replacing it."""
