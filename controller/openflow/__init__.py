"""The Ryu app: carries the supervisor's decisions to the bridges and their news back."""
