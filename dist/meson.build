# SPDX-License-Identifier: BSD-3-Clause

# Laid out as in the checkout, so that the manual's commands work in either place.
install_subdir('../config', install_dir: data_dir)
foreach script : ['bind-ports', 'kernel-cmdline', 'make-container', 'setup-hugepages']
	install_data('../scripts/@0@.sh'.format(script), install_dir: data_dir / 'scripts')
endforeach
install_data('../README.md', install_dir: get_option('datadir') / 'doc/vecnet')
install_subdir('../docs', install_dir: get_option('datadir') / 'doc/vecnet')

foreach program : programs
	install_data('completion.bash', rename: program.name(),
		install_dir: get_option('datadir') / 'bash-completion/completions',
	)
endforeach

if not libsystemd.found()
	subdir_done()
endif

# CAP_NET_ADMIN makes kernel interfaces, and CAP_NET_RAW uses one as a port.
services = {
	'capture': ['recorder', 'CAP_NET_RAW'],
	'kni': ['kernel bridge', 'CAP_NET_ADMIN CAP_NET_RAW'],
	'l2fwd': ['forwarder', 'CAP_NET_ADMIN CAP_NET_RAW'],
	'pktgen': ['traffic generator', 'CAP_NET_RAW'],
}
switch_lines = '''ExecReload=@0@/vecnet-ctl --instance %i reload
StateDirectory=vecnet-l2fwd/%i
StateDirectoryMode=0750
'''.format(bin_dir)
foreach name, service : services
	keeps_state = name == 'l2fwd'
	configure_file(input: 'systemd/vecnet.service.in', output: 'vecnet-' + name + '@.service',
		configuration: {
			'program': 'vecnet-' + name,
			'bin_dir': bin_dir,
			'role': service[0],
			'capabilities': service[1],
			'options': keeps_state ? ' --state %S/vecnet-l2fwd/%i/state.json --restore later' : '',
			'lines': keeps_state ? switch_lines : '',
		},
		install_dir: get_option('unit_dir'),
	)
endforeach
configure_file(input: 'systemd/zz-restore.conf.in', output: 'zz-restore.conf',
	configuration: {'bin_dir': bin_dir},
	install_dir: get_option('unit_dir') / 'vecnet-l2fwd@.service.d',
)
install_data('systemd/namespaces.conf', install_dir: data_dir / 'config/systemd')
install_data('systemd/sysusers.conf', rename: 'vecnet.conf', install_dir: 'lib/sysusers.d')
install_data('systemd/tmpfiles.conf', rename: 'vecnet.conf', install_dir: 'lib/tmpfiles.d')
