# SPDX-License-Identifier: BSD-3-Clause

scdoc = find_program('scdoc', required: get_option('man'))
if not scdoc.found()
	subdir_done()
endif

pages = {'vecnet.7': [], 'vecring.7': []}
foreach program : programs
	pages += {program.name() + '.1': [program]}
endforeach
foreach page, program : pages
	custom_target(page, input: page + '.scd', output: page, capture: true,
		command: [find_program('render.sh'), '@INPUT@', program],
		install: true,
		install_dir: get_option('mandir') / 'man' + page.split('.')[1],
	)
endforeach
