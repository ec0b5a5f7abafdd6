"""What any long computation needs: compilation, vectors, tasks, progress and memory."""
