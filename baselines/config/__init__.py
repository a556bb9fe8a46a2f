"""What a run is made from: an algorithm's name, its settings, users' modules and the seeds."""
