"""The public calls. Each opens its inputs and hands them to a task."""
