"""From forecasts to decisions: factorial designs, scenarios and tuning."""
