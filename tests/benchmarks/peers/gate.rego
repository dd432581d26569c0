package gate

runs(needs) if {
	matching := [device |
		some device in data.devices
		device.platform == needs.platform
		device.cc >= needs.cc
		device.memory >= needs.memory
	]
	count(matching) >= needs.count
}

default run := false

run if runs(input)

# For a whole batch in one evaluation: the positions of the requirements that run.
running := [at | some at, needs in input; runs(needs)]
