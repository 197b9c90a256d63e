// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Moves a socket's bytes. Only headers are copied. */
#include <net/tcp.h>

#include "kmod/engine.h"
#include "kmod/payload.h"

#define TEMU_SEND_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL)

/* These two return how many bytes they took, or a negative errno. */
static int temu_take_header(struct temu_socket *socket, struct sk_buff *skb, u32 offset, u32 length)
{
	u8 bytes[EMU_MAX_HEADER];
	int err;

	length = min(length, emu_socket_header_left(socket->stepped));
	err = skb_copy_bits(skb, offset, bytes, length);
	if (!err)
		err = emu_socket_feed(socket->stepped, bytes, length, READ_ONCE(socket->arrived));
	return err ?: length;
}

static int temu_take_payload(struct temu_socket *socket, struct sk_buff *skb, u32 offset,
			     u32 length, s64 now)
{
	void **kept = emu_socket_kept(socket->stepped);

	if (kept) {
		int err = temu_payload_keep(kept, &socket->engine->stepper.budget, skb, offset,
					    length);

		if (err)
			return err;
	}
	emu_socket_sunk(socket->stepped, length, now);
	return length;
}

static int temu_read_actor(read_descriptor_t *desc, struct sk_buff *skb, unsigned int offset,
			   size_t length)
{
	struct temu_socket *socket = desc->arg.data;
	s64 now = ktime_get_ns();
	u32 done = 0;

	while (done < length && !desc->error) {
		s64 sinkable = emu_socket_sinkable(socket->stepped, now);
		int taken;

		if (sinkable < 0)
			break;
		if (sinkable)
			taken = temu_take_payload(socket, skb, offset + done,
						  min_t(s64, sinkable, length - done), now);
		else
			taken = temu_take_header(socket, skb, offset + done, length - done);
		if (taken < 0)
			desc->error = taken;
		else
			done += taken;
	}
	desc->count = done < length ? 0 : desc->count - min_t(size_t, done, desc->count);
	return done;
}

static void temu_expect_bytes(struct temu_socket *socket, s64 sinkable)
{
	int low_water = emu_socket_low_water(socket->stepped, sinkable);
	bool holds = emu_socket_holds(socket->stepped);
	struct socket *sock = socket->sock;

	/* Linux widens the window as we read, so the clamp is set again and again. */
	if (holds || socket->clamped) {
		int window = holds ? EMU_HELD_WINDOW : 2 * EMU_TURN_BYTES;

		sock->ops->setsockopt(sock, SOL_TCP, TCP_WINDOW_CLAMP, KERNEL_SOCKPTR(&window),
				      sizeof(window));
	}
	socket->clamped = holds;
	if (low_water != socket->low_water) {
		lock_sock(sock->sk);
		sock->ops->set_rcvlowat(sock->sk, low_water);
		release_sock(sock->sk);
	}
	socket->low_water = low_water;
}

/* Returns a negative errno, and -EPIPE at the end of the stream. */
static int temu_receive(struct temu_socket *socket)
{
	read_descriptor_t desc = { .arg.data = socket, .count = EMU_TURN_BYTES };
	struct sock *sk = socket->sock->sk;
	bool drained;
	s64 sinkable;
	int err;

	lock_sock(sk);
	socket->readable = false;
	err = tcp_read_sock(sk, &desc, temu_read_actor);
	err = desc.error ?: min(err, 0) ?: sock_error(sk);
	/* Reading stops short only for a hold, at the end of a turn, or at urgent data. */
	drained = desc.count;
	if (!err && drained && tcp_sk(sk)->urg_data)
		err = -EPROTO;
	if (!err && drained && sk->sk_shutdown & RCV_SHUTDOWN)
		err = -EPIPE;
	release_sock(sk);
	if (err)
		return err;

	sinkable = emu_socket_sinkable(socket->stepped, ktime_get_ns());
	socket->held = sinkable < 0;
	if (!drained && !socket->held) {
		WRITE_ONCE(socket->readable, true);
		temu_engine_wake(socket);
	}
	temu_expect_bytes(socket, sinkable);
	return 0;
}

static int temu_write(struct socket *sock, struct emu_output *output)
{
	size_t length = output->header_bytes ?: min_t(s64, output->body, EMU_TURN_BYTES);
	struct kvec header = { output->header, output->header_bytes };
	struct msghdr msg = { .msg_flags = TEMU_SEND_FLAGS };

	if (output->more || length < output->header_bytes + output->body)
		msg.msg_flags |= MSG_MORE;
	if (output->header_bytes)
		return kernel_sendmsg(sock, &msg, &header, 1, length);
	return temu_payload_send(sock, output->payload, output->offset, length, msg.msg_flags);
}

static int temu_transmit(struct temu_socket *socket)
{
	struct emu_output output;
	size_t total = 0;

	while (emu_socket_output(socket->stepped, &output)) {
		/* Read first: the thread that a write wakes may run before the write returns. */
		s64 now = ktime_get_ns();
		int sent;

		if (total > EMU_TURN_BYTES) {
			temu_engine_wake(socket);
			break;
		}
		sent = temu_write(socket->sock, &output);
		if (sent < 0) {
			emu_socket_filled(socket->stepped);
			return sent == -EAGAIN ? 0 : sent;
		}
		emu_socket_wrote(socket->stepped, sent, now);
		total += sent;
	}
	return 0;
}

static const char *temu_explain(int err)
{
	switch (err) {
	case -EPROTO:
		return "the real rank sent bytes that are not frames of the group's format";
	case -ENOBUFS:
		return "the real rank sent too many frames that no run expects";
	case -ENOMEM:
		return TEMU_NO_MEMORY;
	default:
		return "a connection to the real rank broke";
	}
}

void temu_socket_serve(struct temu_socket *socket)
{
	int err;

	if (!socket->sock)
		return;
	err = temu_transmit(socket);
	if (!err && (READ_ONCE(socket->readable) || socket->held))
		err = temu_receive(socket);
	if (!err)
		return;
	/* The real rank may close its end when it likes. */
	if (err != -ECONNRESET && err != -EPIPE)
		temu_event_fault(socket->engine, socket, err, temu_explain(err));
	temu_socket_hang_up(socket);
}
