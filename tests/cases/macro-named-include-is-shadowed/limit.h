#error an angled include does not look here
