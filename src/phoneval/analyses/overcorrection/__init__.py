"""Does a system write the dictionary's phone where the speaker said another?"""
