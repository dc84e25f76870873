"""The values that everything else passes around: times, turns, settings, events, results and errors."""
