"""A regular package, since trackintel installs one of this name that would shadow a namespace package."""
