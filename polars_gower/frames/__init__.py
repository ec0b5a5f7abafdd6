"""What the verbs share: options, inputs, grouping, lazy plans and the frames of results."""
