"""The one path from parameters to data, which fits, forecasts, mocks and training all share."""
