"""Does a system listen or guess?"""
