"""What each source wrote on the nodes, and what others have changed there since."""
