"""What a person is shown of a request, made once for every face."""
